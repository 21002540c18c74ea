"""The figures of docs/measurements.md. To try a setting, add --tuning after the data's folder."""

import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

import csi_bound
import csi_real
import csi_simulated
from csi_scenes import TEST, TUNING

if __name__ == "__main__":
    with threadpool_limits(1):
        csi_real.main(Path(sys.argv[1]))
        csi_bound.main()
        csi_simulated.main(TUNING if "--tuning" in sys.argv else TEST)
