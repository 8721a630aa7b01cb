"""Install each kind of distribution into a clean environment, and use it outside the checkout."""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAIN_JOB = """
import semiaxis as sx
from sklearn.datasets import load_wine
print(round(sx.PCA(2, scale=True).fit(load_wine().data).explained_variance_[0], 3))
for name in sx.__all__:
    getattr(sx, name)
"""


def output(folder, *command, succeeds=True):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def check(name, url, folder):
    venv.create(home := folder / name, with_pip=True)
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    python, command = programs / "python", programs / "semiaxis"

    output(folder, python, "-m", "pip", "install", "--no-compile", f"semiaxis @ {url}")
    assert output(folder, python, "-c", MAIN_JOB).strip() == "4.706"
    assert "cli" in (refusal := output(folder, command, "devices", succeeds=False))
    assert "Traceback" not in refusal
    no_plot = output(folder, python, "-c", "import semiaxis; semiaxis.plot", succeeds=False)
    assert "extra" in no_plot.splitlines()[-1]

    output(folder, python, "-m", "pip", "install", "--no-compile", f"semiaxis[cli] @ {url}")
    assert "PC1" in output(folder, command, "pca", "--example", "cereals")
    output(folder, command, "report", "--example", "cereals", "-o", f"{name}.html")
    assert "calories" in (folder / f"{name}.html").read_text(encoding="utf-8")
    print(f"{name}: works with no extras and with cli")


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        output(ROOT, sys.executable, "-m", "build", "--outdir", folder)
        check("wheel", next(folder.glob("*.whl")).as_uri(), folder)
        check("archive", next(folder.glob("*.tar.gz")).as_uri(), folder)
        check("git", f"git+file://localhost{ROOT.as_posix()}", folder)


if __name__ == "__main__":
    main()
