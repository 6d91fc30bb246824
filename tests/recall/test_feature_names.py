import numpy as np
import pytest

from athena_core import ModelError
from athena_core.lifecycle.segmentation import BOUNDARY_FEATURES, boundary_weights
from athena_core.recall.cues import FEATURES
from athena_core.recall.gate import GATE_FEATURES
from athena_core.recall.weights import RankerWeights, ranker_weights


def test_every_shipped_weight_has_a_name_of_its_own():
    assert len(ranker_weights().linear) == len(set(FEATURES))
    assert len(ranker_weights().gate) == len(set(GATE_FEATURES))
    assert len(boundary_weights().hidden) == len(set(BOUNDARY_FEATURES))


@pytest.mark.parametrize("change", [lambda names: names[::-1], lambda names: names[:-1]])
def test_weights_fitted_on_other_features_are_refused(tmp_path, change):
    file = tmp_path / "weights.npz"
    ranker_weights().save(file)
    with np.load(file) as stored:
        arrays = dict(stored)
    np.savez(file, **arrays | {"features": change(arrays["features"])})

    with pytest.raises(ModelError, match="but the code computes"):
        RankerWeights.load(file)
