"""Run `FIRST ... --and SECOND ...` at once, and fail if either does. The first prints last."""

import subprocess
import sys
import tempfile

if __name__ == "__main__":
    middle = sys.argv.index("--and")
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(sys.argv[1:middle], stdout=output, stderr=output) as first:
            second = subprocess.run(sys.argv[middle + 1 :], check=False)
        output.seek(0)
        print(output.read(), end="")
    sys.exit(first.returncode or second.returncode)
