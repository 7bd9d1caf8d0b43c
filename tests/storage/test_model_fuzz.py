"""Mutated files and pickles are refused, or give a forest that is safe to use.

RFCORE_FUZZ_EXAMPLES sets the mutants of each forest and container. Run many under `make sanitize`.
"""

import copy
import os
import pickle
import random
from contextlib import suppress

import numpy as np
import pytest
from stored import CASES, DOCUMENT, fitted, from_state, read_members, tree_arrays, write_members

import rfcore
from rfcore import importance

N_EXAMPLES = int(os.environ.get("RFCORE_FUZZ_EXAMPLES", "30"))
# Nothing between 300 and 2**30: as a count of trees or draws it is valid, and merely slow.
INTEGERS = [-1, 0, 1, 2, 3, 7, 255, 256, 2**31 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1]
FLOATS = [-1.0, -0.0, 5e-324, 0.5, 1.0, 3e38, 1.7e308, -1.7e308, np.inf, -np.inf, np.nan]
OTHERS = [None, True, False, "", "gini", [], {}, [[]], ["a", "b"], {"$set": [1]}, {"$array": 1}]
DTYPES = ["u1", ">u2", "u4", "u8", "i8", "f2", "f4", ">f8", "?", "U2", "M8[us]"]

pytestmark = pytest.mark.filterwarnings("ignore")  # absurd values overflow, harmlessly


def mutate_array(array, rng):
    array, move = array.copy(), rng.randrange(10)
    if not array.size or not array.ndim or move == 0:
        return rng.choice([array.ravel()[:-1], np.append(array, array), array.T, array[None]])
    cells, at = array.reshape(-1), rng.randrange(array.size)
    if move == 1:
        with suppress(ValueError, TypeError):
            return array.astype(rng.choice(DTYPES))
    elif move < 5 or array.dtype.kind not in "uf":  # these pass the checks of range and of sums
        other = rng.choice([at - 1, rng.randrange(array.size)])
        cells[[at, other]] = cells[[other, at]]
    elif move == 5:
        cells[at:] = cells[at]
    elif move < 8:
        cells.view(np.uint8)[rng.randrange(array.nbytes)] ^= 1 << rng.randrange(8)
    else:
        is_float = array.dtype.kind == "f"
        cells = cells.astype(float if is_float else np.uint64)
        cells[at] = rng.choice(FLOATS if is_float else INTEGERS[1:])
    return cells.reshape(array.shape)


def places(holder):
    """Every (container, key) in nested dicts and lists."""
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from places(value)


def mutate(root, rng):
    every = [(holder, key) for holder, key in places(root) if key != DOCUMENT]
    arrays = [(holder, key) for holder, key in every if isinstance(holder[key], np.ndarray)]
    if arrays and rng.random() < 0.65:
        holder, key = rng.choice(arrays)
        holder[key] = mutate_array(holder[key], rng)
        return
    holder, key = rng.choice(every)
    value, move = holder[key], rng.randrange(6)
    if move == 0:
        del holder[key]
    elif move == 1:
        source, name = rng.choice(every)
        holder[key] = copy.deepcopy(source[name])
    elif move > 2 and type(value) in (bool, int, float):
        alike = {bool: [not value], int: [*INTEGERS, value - 1, value + 1], float: FLOATS}
        holder[key] = rng.choice(alike[type(value)])
    else:
        holder[key] = copy.deepcopy(rng.choice(OTHERS + INTEGERS + FLOATS))


def exercise(forest, original, X, y):
    """A mutant may refuse the data with a ValueError or a TypeError. Nothing else may happen."""
    assert forest.feature_importances_.shape == (forest.n_features_in_,)
    for tree in (forest[0], forest[-1]):
        assert {len(each) for each in tree_arrays(tree).values()} == {tree.tree_.node_count}
        assert tree.get_depth() < tree.get_n_leaves()
    repr(getattr(forest, "oob_report_", None))
    uses = [
        lambda: forest.predict(X),
        lambda: forest.predict(X[:1]),
        lambda: forest.apply(X),
        lambda: forest.decision_path(X[:9]),
        lambda: importance.shap_values(forest, X[:2]),
        lambda: importance.oob_impurity_importance(forest, X, y),
        lambda: importance.oob_permutation_importance(forest, X, y, random_state=0),
        lambda: forest.similar_rows(X[:9]),
        lambda: rfcore.merge([original, forest]).predict(X),
        lambda: forest.set_params(n_estimators=1).partial_fit(X, y).predict(X),
    ]
    n_answers = 0
    for use in uses:
        with suppress(ValueError, TypeError):
            use()
            n_answers += 1
    return n_answers


@pytest.mark.parametrize("container", ["file", "pickle"])
@pytest.mark.parametrize("case", CASES)
def test_a_mutant_is_refused_or_safe(case, container, tmp_path):
    original, X, y = fitted(case)
    path = tmp_path / "mutant.rfcore"
    original.save(path)
    stored = pickle.dumps(read_members(path) if container == "file" else original.__getstate__())
    n_refused = n_answers = 0
    for example in range(N_EXAMPLES):
        print("example", example)  # shown on a failure, and with -s before a crash
        rng, mutant = random.Random(f"{case} {container} {example}"), pickle.loads(stored)
        for _ in range(rng.choice([1, 1, 2, 3])):
            # The rest of a pickle is ordinary attributes, which a user may set to anything too.
            mutate(mutant if container == "file" else mutant["_model"], rng)
        try:
            if container == "file":
                forest = rfcore.load(write_members(path, mutant))
            else:
                forest = from_state(type(original), mutant)
        except ValueError as error:
            assert any(words in str(error) for words in ("damaged: ", "newer rfcore"))
            n_refused += 1
        else:
            n_answers += exercise(forest, original, X, y)
    assert n_refused and n_answers  # or the mutations have stopped reaching one side
