"""Accuracy and speed beside the scikit-image and scikit-learn peers: python -m benchmarks DATA"""

import argparse
import subprocess
import sys

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="a folder with a subfolder per data set")
data = parser.parse_args().data
# A process each, so that one benchmark's memory and threads do not colour the next one's times.
for name in ("accuracy", "trust", "objects", "speed", "networks"):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", data], check=True)
