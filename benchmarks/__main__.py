"""Run every benchmark, or those named: ``python -m benchmarks [solver search ...]``."""

import subprocess
import sys
from pathlib import Path

from benchmarks.measure import DATA

if not DATA.is_dir():
    sys.exit(f"The benchmarks need the real measurements in {DATA}; see docs/benchmarks.md.")

modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
topics = sys.argv[1:] or [m.stem for m in modules if b"\ndef main(" in m.read_bytes()]
failed = False
for topic in topics:
    print(f"\n{topic}", flush=True)
    # A process each, so that no peer's threads or patches outlive their benchmark.
    failed |= subprocess.run([sys.executable, "-m", f"benchmarks.{topic}"]).returncode != 0
sys.exit(failed)
