"""python -m benchmarks DATA: prints Markdown tables."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import (
    adapters,
    analysis,
    building,
    calls,
    deduplicating,
    distilling,
    encoding,
    exports,
    passages,
    quality,
    querying,
    scale,
    serving,
    specialists,
    stalls,
    stress,
    sweep,
)
from benchmarks.harness import Bench, heading, vecsearch

SECTIONS = {
    "quality": quality.run,
    "encoding": encoding.run,
    "building": building.run,
    "querying": querying.run,
    "specialists": specialists.run,
    "keywords": specialists.run_keywords,
    "filtering": querying.run_filters,
    "deduplicating": deduplicating.run,
    "stalls": stalls.run,
    "passages": passages.run,
    "analysis": analysis.run,
    "serving": serving.run,
    "stress": stress.run,
}
ON_REQUEST = {
    "adapters": adapters.run,
    "distilling": distilling.run,
    "distilled-quality": distilling.run_quality,
    "languages": distilling.run_languages,
    "exports": exports.run,
    "hnsw": specialists.run_hnsw,
    "large-model": encoding.run_large_model,
    "scale": scale.run,
    "dask": scale.run_dask,
    "sweep": sweep.run,
    "calls": calls.run,
}


def main() -> None:
    everything = SECTIONS | ON_REQUEST
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("data", type=Path, help="the data folder; see docs/benchmarks.md")
    parser.add_argument("--size", type=int, default=1_000_000, help="how many texts")
    parser.add_argument("--only", nargs="+", choices=everything, default=list(SECTIONS))
    parser.add_argument("--work", type=Path, help="keep indexes here, for later runs to reuse")
    arguments = parser.parse_args()
    os.environ.update(
        ANONYMIZED_TELEMETRY="False",
        HF_HUB_DISABLE_TELEMETRY="1",
        LANCEDB_LOG="error",
        LANCE_LOG="error",
    )
    with tempfile.TemporaryDirectory() as scratch:
        work = (arguments.work or Path(scratch)).absolute()
        work.mkdir(exist_ok=True)
        os.environ["VECSEARCH_CACHE"] = str(work / "cache")
        bench = Bench(arguments.data.absolute(), work, arguments.size)
        # Compile the kernels, as the first large job after an install does.
        vecsearch("dedupe", bench.texts(200_000), "-o", work / "clean.txt")
        vecsearch("build", bench.fresh("warm"), bench.texts(200_000))
        for name in arguments.only:
            heading(name.capitalize())
            everything[name](bench)


if __name__ == "__main__":
    main()
