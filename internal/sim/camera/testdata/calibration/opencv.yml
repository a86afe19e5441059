%YAML:1.0
---
calibration_time: "Mon Jan  4 10:00:00 2027"
image_width: 880
image_height: 720
flags: 0
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 7.6250000000000000e+02, 0., 4.4125000000000000e+02, 0.,
       7.6375000000000000e+02, 3.5850000000000000e+02, 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   rows: 5
   cols: 1
   dt: d
   data: [ -2.5000000000000000e-01, 6.2500000000000000e-02,
       1.0000000000000000e-03, -5.0000000000000001e-04, 0. ]
avg_reprojection_error: 2.5000000000000000e-01
