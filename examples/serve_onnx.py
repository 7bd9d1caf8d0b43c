"""Exports a forest on a raw table, and checks that the compiled serve_onnx.cpp agrees with it.

Usage: python examples/serve_onnx.py PROGRAM. The model and the rows are left beside the program.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd

from rfcore import RandomForestClassifier

rng = np.random.default_rng(0)
n = 3000
X = pd.DataFrame(
    {
        "income": rng.lognormal(10, 0.5, n),
        "town": rng.choice(["Oslo", "Bodø", "Tromsø", "Ås"], n),
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=n), "D"),
    }
)
risk = (X["income"] < 18_000) * 1.0 + (X["town"] == "Bodø") + (X["joined"] > "2023")
y = np.where(risk + rng.normal(size=n) / 2 > 1.5, "leaves", "stays")
X = X.mask(rng.random(X.shape) < 0.05)
forest = RandomForestClassifier(calibration="oob", random_state=0).fit(X[:2000], y[:2000])

X_new = X[2000:].copy()
X_new.loc[2000, "town"] = "Hamar"  # a level that training never saw
microseconds = (X_new["joined"] - pd.Timestamp(0)) / pd.Timedelta(microseconds=1)

program = Path(sys.argv[1]).resolve()
model, rows = program.with_name("forest.onnx"), program.with_name("rows.tsv")
onnx.save(forest.to_onnx(), model)
X_new.assign(joined=microseconds).to_csv(rows, sep="\t", index=False)
served = subprocess.check_output([program, model], input=rows.read_bytes()).decode()

cells = np.array([line.split("\t") for line in served.splitlines()])
difference = np.abs(cells[:, 1:].astype(float) - forest.predict_proba(X_new)).max()
n_same = np.count_nonzero(cells[:, 0] == forest.predict(X_new))
print(
    f"{n_same:,} of {len(X_new):,} labels agree; probabilities differ by {difference:.0e} at most."
)
sys.exit(0 if n_same == len(X_new) and difference < 1e-5 else 1)
