import nibabel as nib
import numpy as np
import pytest


class Study:
    """A folder with an atlas of eight 12 mm cubes at 2 mm, and maps in which cube k holds k / 10."""

    affine = nib.affines.from_matvec(2 * np.eye(3), [-15, -15, -15])
    planted = np.arange(1, 9) / 10

    def __init__(self, folder):
        self.folder = folder
        self.labels = np.pad(np.kron(np.arange(1, 9).reshape(2, 2, 2), np.ones((6, 6, 6))), 2).astype(np.int16)
        self.grey = self.labels / 10
        self.atlas = self.save("atlas.nii.gz", self.labels)

    def save(self, name, voxels=None, affine=None):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        image = nib.Nifti1Image(self.grey if voxels is None else voxels, self.affine if affine is None else affine)
        nib.save(image, path)
        return path


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)
