"""Stands in for jetson-stats 4.2: one made-up record, over and over.

While /run/jtop-down exists, it acts as if its service had died.
"""
import datetime
import os
import time


class jtop:
    memory = {"RAM": {"tot": 7802880}}

    def __init__(self, interval):
        self.interval = interval
        self.count = 0

    def __enter__(self):
        if os.path.exists("/run/jtop-down"):
            raise RuntimeError("The jtop.service is not active.")
        return self

    def __exit__(self, *_):
        pass

    def ok(self):
        if self.count:
            time.sleep(self.interval)
        self.count += 1
        return not os.path.exists("/run/jtop-down")

    @property
    def stats(self):
        return {
            "time": datetime.datetime.now(),
            "uptime": datetime.timedelta(days=1, seconds=self.count),
            "CPU1": 31, "CPU2": 12, "CPU3": 7, "CPU4": 3, "CPU5": "OFF", "CPU6": "OFF",
            "RAM": 0.275, "SWAP": 0.0, "EMC": 9, "GPU": 44.0, "NVDEC": "OFF", "Fan pwmfan0": 30.0,
            "Temp cpu": 50.25, "Temp cv0": -256, "Temp soc0": 48.25,
            "Power VDD_SOC": 1600, "Power TOT": 7100, "jetson_clocks": "OFF", "nvp model": "25W",
        }
