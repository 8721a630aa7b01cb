"""PCA of real data: a language model's token embeddings, and patches of a photograph."""

import numpy as np
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d

import semiaxis as sx
from benchmarks.data import reference_variances, variance_error
from benchmarks.harness import Workload, installed
from benchmarks.suites.pca import peers

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def workloads(setting):
    """Yield each data set with a few components and with all. The first downloads the model."""
    if setting.wants("tokens") and installed("huggingface_hub") and installed("safetensors"):
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file

        weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
        yield from fits("tokens", weights["embeddings.word_embeddings.weight"], setting)
    if setting.wants("patches") and installed("PIL"):
        count, photograph = setting.rows(100_000, 1_000), load_sample_image("china.jpg")
        patches = extract_patches_2d(photograph, (12, 12), max_patches=count, random_state=0)
        yield from fits("patches", patches.reshape(count, -1), setting)


def fits(name, X, setting):
    """Time 32 components, and the whole spectrum."""
    X = np.ascontiguousarray(X, setting.dtype)
    for k in (32, X.shape[1]):
        found = {n: call for n, call in peers(X, k).items() if "lowrank" not in n and n != "fbpca"}
        yield Workload(
            name,
            lambda k=k: sx.PCA(k).fit(X).explained_variance_,
            found,
            variance_error(reference_variances(X, setting, k)),
            detail=f"{X.shape[0]:,} x {X.shape[1]:,}, {k}",
        )
