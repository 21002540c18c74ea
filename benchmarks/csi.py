"""The figures of docs/csi.md."""

import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

import csi_bound
import csi_real
import csi_simulated

if __name__ == "__main__":
    with threadpool_limits(1):
        csi_real.main(Path(sys.argv[1]))
        csi_bound.main()
        csi_simulated.main()
