"""From real logs to a model of your own on a tag.

    python examples/own_model.py [LOGS] [--port PORT]

LOGS is a folder of logs that are named after their distance, as 05m.log is. Without it, the script
fetches a public set of ESP32-S3 logs. With --port it flashes a tag that has ftmkit already.
"""

from argparse import ArgumentParser

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import ftmkit
from ftmkit import datasets

parser = ArgumentParser(description="Train, compare and flash a scikit-learn pipeline.")
parser.add_argument("logs", nargs="?")
parser.add_argument("--port")
arguments = parser.parse_args()

table = ftmkit.read(arguments.logs or datasets.get("esp32s3-bike"))
features = ["rtt_edge_ps", "rssi_range"]
print(ftmkit.features(table)[features].describe(), end="\n\n")

# Each fold holds out whole distances, so these errors are at places that no model has seen.
pipeline = make_pipeline(StandardScaler(), SVR(C=5, gamma=0.3))
scores = ftmkit.evaluate(table, {"my_svr": pipeline}, features, family="linear")
print(scores[["mean_m", "median_m", "p90_m", "coverage", "ram_bytes"]].round(2))
print(scores.attrs["verdict"], end="\n\n")

model = ftmkit.train(table, pipeline, features)
model.save("model.json")
print(model.predict(table)[["true_m", "dist_est_m", "own_est_m", "own_low_m", "own_high_m"]].tail())
print(f"Wrote model.json ({model.name}).")

if arguments.port:
    # These logs name no anchor, so the tag cannot recognise the model's site by itself.
    greeting = ftmkit.flash(model, arguments.port, same_site=True)
    print(f"The tag runs {greeting['model']}.")
