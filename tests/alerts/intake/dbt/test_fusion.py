"""On what dbt-core 2.0.0a4 wrote for `dbt_shop` with DuckDB. The manifest is cut to what we read.

broken: `build`
no_driver: `build`, when the warehouse's driver cannot be loaded
unknown_ref, unknown_macro: `build`, with that mistake in `payments`. The second drops it from the manifest.
partial: `build -s customers`
mended: `run --threads 4`, with `payments` mended
"""

import json
import shutil
from datetime import UTC, datetime

import pytest

from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from alerts.intake.dbt.exit_status import account_for_exit
from alerts.intake.dbt.invocation import read_target
from tests.support.builds import broken
from tests.support.dbt import edit, report_dbt
from tests.support.factories import report
from tests.support.programs import ROOT

pytestmark = pytest.mark.django_db
RECORDED = ROOT / "tests/support/dbt_2"
PAYMENTS = "warehouse.main.payments"


@pytest.fixture
def recorded(tmp_path, clock):
    def target(name):
        shutil.copy(RECORDED / "manifest.json", tmp_path)
        results = shutil.copy(RECORDED / f"{name}.json", tmp_path / "run_results.json")
        clock.move_to(datetime.fromisoformat(json.loads(results.read_text())["metadata"]["generated_at"]))
        return tmp_path

    return target


def test_a_broken_build_names_what_broke_and_counts_bad_rows(recorded):
    report_dbt(recorded("broken"))
    run = Run.objects.get(asset__name="shop")
    assert run.error.startswith("model payments: Database Error: Binder Error: Referenced column")
    assert "\ntest not_null_orders_id: Got 2 results" in run.error
    assert run.error.endswith("In all, 4 failed and 2 skipped.")


@pytest.mark.parametrize("with_manifest", [True, False])
def test_an_ephemeral_model_fails_nothing_and_threads_do_not_add_up(recorded, with_manifest):
    target = recorded("mended")
    if not with_manifest:
        (target / "manifest.json").unlink()
    report_dbt(target)
    run, written = Run.objects.get(), json.loads((target / "run_results.json").read_text())
    first = min(phase["started_at"] for result in written["results"] for phase in result["timing"])
    assert (run.asset.name.partition(".")[2], run.status) == ("run", "successful")
    assert run.started_at == datetime.fromisoformat(first)


@pytest.mark.parametrize(("given", "named"), [("", "shop (selection)"), ("nightly", "nightly")])
def test_a_partial_build_does_not_resolve_the_whole(recorded, given, named):
    report_dbt(recorded("broken"), given)
    assert report_dbt(recorded("partial"), given).workflow == named
    assert broken() >= {given or "shop", PAYMENTS}


def test_a_warehouse_out_of_reach_is_one_failure_and_no_models(recorded):
    report_dbt(recorded("no_driver"))
    assert broken() == {"shop"}
    assert Run.objects.get().error.startswith("dbt stopped before it ran any node.")


def test_an_unknown_ref_is_its_models_failure(recorded):
    report_dbt(recorded("unknown_ref"))
    assert broken() == {"shop", PAYMENTS}


def test_a_compile_error_is_one_failed_run_and_the_next_good_one_resolves_it(recorded):
    reports = read_target(recorded("unknown_macro"), "nightly")
    account_for_exit(reports, 1, datetime.now(UTC))
    report(*reports.runs)
    assert (Run.objects.get().status, broken()) == ("failed", {"nightly"})
    report_dbt(recorded("mended"), "nightly")
    assert broken() == set()


def test_a_model_that_cannot_be_parsed_is_not_retired(recorded):
    report_dbt(recorded("broken"))
    target = recorded("unknown_macro")
    edit(target / "manifest.json", lambda manifest: manifest["nodes"].pop("model.shop.payments"))
    report_dbt(target)
    assert not Asset.objects.retired().exists()
    assert PAYMENTS in broken()
