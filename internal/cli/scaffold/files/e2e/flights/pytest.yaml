# Each pytest case in this folder is a scenario. tierloop.py is only here for editors.
version: 1
scenarios:
  - id: OURS
    plugin: pytest
    image: my-checks:latest        # any image with Python 3.8 or later, and pytest
    command: [python3, -m, pytest]
    clock: stepped                 # if the SUT can; the cases wait only on the run's clock
