"""The files that local scoring writes, and the summary of them that it prints."""

from pathlib import Path

import polars as pl

from leaderboard.cli.options import Settings
from leaderboard.cli.terminal import print_notes, print_table
from scoring.errors import examples
from scoring.provenance import write_stamp
from scoring.results import Results, context_of, n_defined, overall, replicate_tables


class Outputs:
    """The folder is made only once there is something to put in it."""

    def __init__(self, settings: Settings, folder: str | Path, real: Path) -> None:
        self.config = settings.config.changed({"outdir": folder})
        self._preset, self._folder, self._real = settings.preset.name, Path(folder), real
        self.notes: list[str] = []
        self._summary: pl.DataFrame | None = None

    def prediction(self, results: Results, de_real: Path | None, de_pred: Path | None) -> None:
        results.rows().write_csv(self._path("results.csv"))
        results.statistics().write_csv(self._path("agg_results.csv"))
        self.config.to_yaml(self._path("run_params.yaml"))
        self._stamp("run", results, de_real, de_pred_supplied=bool(de_pred))
        self._add(results, results.per_metric(mean=overall, n=n_defined))
        if any(metric.area_name for metric in results.metrics):
            self._summary = results.areas()
            self._summary.write_csv(self._path("auspc.csv"))

    def baseline(self, results: Results, de_real: Path | None, **options: object) -> None:
        results.rows().write_csv(self._path("baseline_results.csv"))
        results.statistics().write_csv(self._path("baseline_agg.csv"))
        self._stamp("baseline", results, de_real, **options)
        self._add(results, results.per_metric(baseline=overall, n=n_defined))

    def replicates(self, splits: dict[int, Results]) -> None:
        (each, summary), first = replicate_tables(splits), next(iter(splits.values()))
        each.write_parquet(self._path("anchor_splits.parquet"))
        summary.write_parquet(self._path("anchor_agg.parquet"))
        self._stamp("anchor", first, None, seeds=list(splits))
        self._add(first, summary.select(*context_of(summary), "metric", "replicate"))

    def ceiling(self, results: Results) -> None:
        results.ceiling_rows().write_csv(self._path("ceiling_results.csv"))
        results.ceilings().write_csv(self._path("ceiling_agg.csv"))
        self._add(results, results.ceilings())

    def show(self) -> None:
        assert self._summary is not None
        print_table(self._summary)
        missing = "Not applicable" if self.config.design.kind else "Unsupported by the data"
        for column in {"mean", "baseline", "replicate"}.intersection(self._summary.columns):
            if len(weak := self._summary.filter(pl.col(column).is_nan())["metric"].unique().sort()):
                self.notes.append(f"{missing}, so without a {column}: {examples(weak)}.")
        print_notes(self.notes)
        print(f"The tables are in {self._folder}")

    def _path(self, name: str) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder / name

    def _stamp(self, kind: str, results: Results, de_real: Path | None, **more: object) -> None:
        path = self._path(f"{kind}_meta.json")
        write_stamp(path, results, self.config, self._real, de_real, preset=self._preset, **more)

    def _add(self, results: Results, columns: pl.DataFrame) -> None:
        self.notes += results.notes + results.rules.untargeted()
        if self._summary is None:
            self._summary = results.per_metric(better=lambda metric, _: metric.better or "")
        keys = [*context_of(columns), "metric"]
        self._summary = self._summary.join(columns, keys, "left", maintain_order="left")
