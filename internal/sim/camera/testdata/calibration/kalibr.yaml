cam0:
  T_cam_imu:
  - [0.0, 1.0, 0.0, 0.02]
  - [-1.0, 0.0, 0.0, 0.0]
  - [0.0, 0.0, 1.0, 0.0]
  - [0.0, 0.0, 0.0, 1.0]
  cam_overlaps: []
  camera_model: pinhole
  distortion_coeffs: [-0.25, 0.0625, 0.001, -0.0005]
  distortion_model: radtan
  intrinsics: [762.5, 763.75, 441.25, 358.5]
  resolution: [880, 720]
  rostopic: /cam0/image_raw
