"""The published weights: where they come from, and the one copy that is kept on this machine."""

from hashlib import sha256
from pathlib import Path

from safetensors.numpy import load

from glassfit.core import progress
from glassfit.core.arrays import Array
from glassfit.core.diagnostics import GlassfitError, require
from glassfit.core.files import cache_folder
from glassfit.tables.formats.sources import opening

REPOSITORY, FILE = "timm/resnet18.a1_in1k", "model.safetensors"
REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
SHA256 = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
LICENCE = "Apache-2.0"
CREDIT = f"{REPOSITORY} at revision {REVISION[:7]}, trained on ImageNet-1k, licence {LICENCE}"


def home() -> Path:
    return cache_folder() / REPOSITORY / FILE


def tensors() -> dict[str, Array]:
    """The network is asked only if the file is not there."""
    if not (path := home()).exists():
        _download(path)
    with opening(path):
        content = path.read_bytes()
    if sha256(content).hexdigest() != SHA256:
        raise GlassfitError(
            f"{path} is not the published file of {REPOSITORY} at revision {REVISION}: its "
            "checksum differs. Delete it, and it will be downloaded again."
        )
    return load(content)


def _download(path: Path) -> None:
    hub = require("huggingface_hub", "images")
    progress.announce(f"Downloading weights (47 MB), once, to {path.parent}: {CREDIT}.")
    try:
        hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION, local_dir=path.parent, token=False)
    except Exception as error:  # the hub, its HTTP client and the disk each have their own
        address = hub.hf_hub_url(REPOSITORY, FILE, revision=REVISION)
        raise GlassfitError(
            f"The pretrained weights could not be downloaded ({type(error).__name__}). "
            f"Fetch {address} and save it as {path}. GLASSFIT_CACHE names another folder."
        ) from error
