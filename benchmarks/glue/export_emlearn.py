"""Write model.h for the estimator in model.pickle, and print the folder of emlearn's headers.

A program of its own, because importing emlearn makes every numpy warning an error.
"""

import pickle
import re
import sys
from pathlib import Path

import emlearn

# Two slow steps that `predict` does not depend on: a build for this computer, and a search for
# equal leaves, which shortens a table that only emlearn's int16 form reads.
emlearn.common.CompiledClassifier = lambda *_, **__: None
emlearn.trees.remove_duplicate_leaves = lambda forest: forest

estimator = pickle.loads(Path("model.pickle").read_bytes())
kind = "classifier" if hasattr(estimator, "classes_") else "regressor"
try:
    # The default type for a tree's features, int16, would drop their fractions.
    model = emlearn.convert(estimator, dtype="float", return_type=kind)
except ValueError as refusal:
    print(refusal)
    sys.exit(3)
# A native module can have no .data section.
source = re.sub(r"\b(EmlNet|EmlNeighborsModel) model\b(?= ?=)", r"const \g<0>", model.save("model"))
Path("model.h").write_text(source)
print(emlearn.includedir, end="")
