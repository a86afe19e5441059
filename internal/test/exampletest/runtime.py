"""Prints the files that Python needs to run OpenCV and pytest on this machine, one a line."""

import glob
import os
import re
import subprocess
import sys
import sysconfig

import cv2
import numpy
import pytest

standard = sysconfig.get_path("stdlib")
installed = tuple({os.path.dirname(os.path.dirname(module.__file__ or "")) + "/" for module in (numpy, pytest)})

paths = {sys.executable, "/bin/sh", standard, cv2.__file__}
for module in list(sys.modules.values()):
    file = getattr(module, "__file__", None) or ""
    paths.update(folder + file[len(folder):].split("/")[0] for folder in installed if file.startswith(folder))

libraries = [library for path in paths for library in glob.glob(path + "/**/*.so", recursive=True)]
linked = subprocess.check_output(["ldd", sys.executable, "/bin/sh", *glob.glob(cv2.__file__), *libraries], text=True)
paths.update(re.findall(r"\s(/\S+) \(0x", linked))
print("\n".join(sorted(paths)))
