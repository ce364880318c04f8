import numpy as np
import pytest
from scipy.signal import correlate

import glassfit
from glassfit.workflows.pictures import transfer, weights
from glassfit.workflows.pictures.decoding import decode
from glassfit.workflows.pictures.resnet import FoldedConvolution


@pytest.mark.parametrize(("size", "stride"), [(7, 2), (3, 1), (1, 2)])
def test_a_folded_convolution_is_a_correlation_and_a_batch_norm(size, stride):
    random = np.random.default_rng(0)
    x, kernels = random.normal(size=(9, 8, 3)), random.normal(size=(4, 3, size, size))
    names = ["n.weight", "n.bias", "n.running_mean", "n.running_var"]
    gain, bias, mean, variance = norm = random.uniform(0.5, 2, (4, 4))
    tensors = {"c.weight": kernels} | dict(zip(names, norm, strict=True))
    sums = [sum(correlate(x[..., c], k[c], "same") for c in range(3)) for k in kernels]
    expected = (np.dstack(sums) - mean) / np.sqrt(variance + 1e-5) * gain + bias
    found = FoldedConvolution.folded(tensors, "c", "n", stride)(x)
    np.testing.assert_allclose(found, expected[::stride, ::stride])


@pytest.mark.parametrize(("name", "imagenet"), [("bees", 309), ("ants", 310)])
def test_the_published_classifier_works_on_our_features(shared_data, published, name, imagenet):
    paths = sorted((shared_data / "photos/train" / name).iterdir())[:8]
    features = np.array([transfer.Features()(decode(path)) for path in paths])
    answers = (features @ published["fc.weight"].T + published["fc.bias"]).argmax(axis=1)
    assert np.sum(answers == imagenet) >= 4  # of a thousand classes


@pytest.mark.usefixtures("published")
def test_it_learns_and_its_evidence_adds_up_to_its_score(cli, drawn, tmp_path):
    folder = drawn(tmp_path / "two", 4, classes=["blue", "red"], side=64)
    result = cli("fit", "two", "--pretrained", "--no-report", "--json").json
    assert result["chosen"]["params"]["licence"] == "Apache-2.0"
    assert result["test"]["accuracy"]["value"] == 1
    model = glassfit.load("two.glassfit")
    assert model.certificate.proved
    chance, fitted = (
        model.predict(folder / "red/0.png")["probability_red"][0],
        model._found.classifier,
    )
    score = fitted.evidence(decode(folder / "red/0.png"), 1).mean() + fitted.intercept[1]
    assert score == pytest.approx(np.log(chance / (1 - chance)), rel=1e-4)


def test_with_no_network_it_says_what_to_fetch_and_where_to_put_it(monkeypatch, tmp_path, capsys):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setenv("GLASSFIT_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(glassfit.GlassfitError, match=f"{weights.REVISION}/model.safe") as error:
        weights.tensors()
    assert str(weights.home()) in str(error.value)
    assert "licence Apache-2.0" in capsys.readouterr().err
    weights.home().parent.mkdir(parents=True)
    weights.home().write_bytes(b"something else")
    with pytest.raises(glassfit.GlassfitError, match="checksum"):
        weights.tensors()
