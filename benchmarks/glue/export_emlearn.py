"""Write model.h for the regressor in model.pickle, and print the folder of emlearn's headers.

A program of its own, because importing emlearn makes every numpy warning an error.
"""

import pickle
import sys
from pathlib import Path

import emlearn

regressor = pickle.loads(Path("model.pickle").read_bytes())
try:
    # The default type for a tree's features, int16, would truncate scaled inputs.
    model = emlearn.convert(regressor, dtype="float", return_type="regressor")
except ValueError as refusal:
    print(refusal)
    sys.exit(3)
model.save(file="model.h")
print(emlearn.includedir, end="")
