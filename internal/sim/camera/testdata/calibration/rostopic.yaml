header:
  stamp:
    sec: 12
    nanosec: 0
  frame_id: camera
height: 720
width: 880
distortion_model: plumb_bob
d:
- -0.25
- 0.0625
- 0.001
- -0.0005
- 0.0
k: [762.5, 0.0, 441.25, 0.0, 763.75, 358.5, 0.0, 0.0, 1.0]
p: [690.1, 0.0, 440.2, 0.0, 0.0, 716.3, 359.4, 0.0, 0.0, 0.0, 1.0, 0.0]
roi:
  height: 0
  width: 0
---
