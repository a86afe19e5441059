image_width: 880
image_height: 720
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [762.5    ,   0.     , 441.25   ,
           0.     , 763.75   , 358.5    ,
           0.     ,   0.     ,   1.     ]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.250000, 0.062500, 0.001000, -0.000500, 0.000000]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1., 0., 0., 0., 1., 0., 0., 0., 1.]
projection_matrix:
  rows: 3
  cols: 4
  data: [690.1, 0., 440.2, 0., 0., 716.3, 359.4, 0., 0., 0., 1., 0.]
