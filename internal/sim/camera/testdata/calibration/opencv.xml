<?xml version="1.0"?>
<opencv_storage>
<calibration_time>"Mon Jan  4 10:00:00 2027"</calibration_time>
<image_width>880</image_width>
<image_height>720</image_height>
<flags>0</flags>
<camera_matrix type_id="opencv-matrix">
  <rows>3</rows>
  <cols>3</cols>
  <dt>d</dt>
  <data>
    7.6250000000000000e+02 0. 4.4125000000000000e+02 0.
    7.6375000000000000e+02 3.5850000000000000e+02 0. 0. 1.</data></camera_matrix>
<distortion_coefficients type_id="opencv-matrix">
  <rows>5</rows>
  <cols>1</cols>
  <dt>d</dt>
  <data>
    -2.5000000000000000e-01 6.2500000000000000e-02
    1.0000000000000000e-03 -5.0000000000000001e-04 0.</data></distortion_coefficients>
<avg_reprojection_error>2.5000000000000000e-01</avg_reprojection_error>
</opencv_storage>
