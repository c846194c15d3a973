import anndata
import pytest

from scoring import store
from scoring.build import build_reference
from tests.support.screens import SCREEN, VCC2026


@pytest.fixture(scope="session")
def real_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("screen") / "real.h5ad"
    SCREEN.write_real(path)
    return path


@pytest.fixture(scope="session")
def pred_file(real_file):
    SCREEN.write_prediction(real_file.with_name("pred.h5ad"), skill=0.7)
    return real_file.with_name("pred.h5ad")


@pytest.fixture
def pred(pred_file):
    return anndata.read_h5ad(pred_file)


@pytest.fixture(scope="session")
def reference_folder(real_file):
    return build_reference(real_file, store.sha256_of(real_file), VCC2026, real_file.parent)


@pytest.fixture
def write(tmp_path):
    def written(adata, name="upload.h5ad", **options):
        with anndata.settings.override(allow_write_nullable_strings=True):
            adata.write_h5ad(tmp_path / name, **options)
        return tmp_path / name

    return written
