"""Draw the pictures in this folder. The chart reads its figures from benchmarks.md."""

from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import load_wine

import semiaxis as sx

FOLDER = Path(__file__).parent


def wine():
    """Draw the README's picture, of the wine data by Forina et al."""
    data = load_wine(as_frame=True)
    pca = sx.PCA(scale=True).fit(data.data)
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[2, 3])
    sx.plot.scree(pca, ax=left)
    sx.plot.biplot(pca, data.data, labels=data.target.rename("cultivar") + 1, ax=right)
    figure.savefig(FOLDER / "wine.png", dpi=90)


def leads():
    """Chart the first table of the benchmarks page."""
    page = (FOLDER.parent / "benchmarks.md").read_text(encoding="utf-8")
    table = page[page.index("| small") : page.index("| **Geometric")]
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in table.splitlines()]
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    ax = figure.subplots()
    peers = {"scikit-learn's default": (3, -0.2), "the fastest accurate peer": (4, 0.2)}
    for name, (column, shift) in peers.items():
        ratios = [float(row[column].split()[0]) for row in rows]
        bars = ax.barh([i + shift for i in range(len(rows))], ratios, 0.4, label=name)
        ax.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
    ax.axvline(1, color="0.3", linewidth=0.8)
    ax.set_yticks(range(len(rows)), [row[0] for row in rows])
    ax.set(xlabel="Their time / semiaxis's time")
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    figure.savefig(FOLDER / "leads.png", dpi=90)


if __name__ == "__main__":
    wine()
    leads()
