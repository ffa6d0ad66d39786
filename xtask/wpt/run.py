"""Runs the suite's own wptrunner for `cargo xtask wpt`.

`./wpt run` would do, but it insists on entries in /etc/hosts, which the engine does not need.
"""

import hashlib
import importlib
import json
import sys
from pathlib import Path


def count_tests(report: Path) -> int:
    text = report.read_text() if report.exists() else ""
    return len(json.loads(text)["results"]) if text else 0


def main(suite: str, expectations: str, state: str, mode: str, *arguments: str) -> int | str:
    sys.path.insert(0, suite)
    importlib.import_module("tools.localpaths")
    from mozlog.structuredlog import StructuredLogger
    from wptrunner import browsers, metadata, wptcommandline, wptrunner

    # Before Servo's runner spoke WebDriver by default, that was a product of its own.
    product = "servodriver" if "servodriver" in browsers.product_list else "servo"
    report = Path(state, "report.json")
    report.unlink(missing_ok=True)
    manifest = Path(state, hashlib.sha256(suite.encode()).hexdigest()[:16], "MANIFEST.json")
    manifest.parent.mkdir(exist_ok=True)
    options = wptcommandline.create_parser().parse_intermixed_args(
        [
            f"--product={product}",
            f"--binary={Path(__file__).with_name('browser.sh')}",
            f"--tests={suite}",
            f"--metadata={expectations}",
            f"--manifest={manifest}",
            "--no-manifest-download",
            "--ssl-type=openssl",
            "--no-pause-after-test",
            "--no-restart-on-unexpected",
            "--processes=1",
            "--log-mach=-",
            f"--log-wptreport={report}",
            *arguments,
        ]
    )
    settings = wptcommandline.check_args(vars(options))
    wptrunner.setup_logging(settings, {})
    failed = wptrunner.start(**settings)
    if count_tests(report) == 0:
        return "no tests ran"
    if mode == "update":
        # The run has shut the shared logger down.
        metadata.logger = StructuredLogger("update")
        metadata.update_expected(settings["test_paths"], [str(report)], update_properties=([], {}))
        return 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
