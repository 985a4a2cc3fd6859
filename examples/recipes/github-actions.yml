# Profiles a sharded test suite, and fails a pull request that makes a function slower.
# Copy to .github/workflows/, and set the variable PROFCONV_WHEEL to a URL at which you keep profconv's wheel.
name: profile
on:
  push:
    branches: [main]
  pull_request:

env:
  PROFCONV_WHEEL: ${{ vars.PROFCONV_WHEEL }}
  ALLOW_NO_BASELINE: ${{ vars.ALLOW_NO_BASELINE }}

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install --no-index "${PROFCONV_WHEEL:?}"
      - run: pip install . pytest pytest-profiling pytest-split
      - run: pytest --profile --splits 4 --group "$SHARD"
      - run: |
          # Convert this shard.
          mkdir -p shards
          profconv prof/ --strict -o "shards/$SHARD.json"
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: shards/

  gate:
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install --no-index "${PROFCONV_WHEEL:?}"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: shards/
      - if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v5
        with:
          path: baseline/
          key: profile-${{ github.event.pull_request.base.sha }}
          restore-keys: profile-
      - run: |
          # Merge, compare and gate.
          mkdir -p report
          profconv shards/ --strict -o report/profile.json
          profconv report/profile.json -o report/profile.html
          # A push makes the baseline. GitHub drops a cache that has not been used for a week.
          if [ "$GITHUB_EVENT_NAME" = push ]; then exit 0; fi
          if [ ! -f baseline/report/profile.json ]; then
            echo "There is no baseline, so nothing was compared." | tee -a "$GITHUB_STEP_SUMMARY"
            if [ "$ALLOW_NO_BASELINE" = true ]; then exit 0; fi
            echo "::error::run this workflow on main again, or set the variable ALLOW_NO_BASELINE to true"
            exit 1
          fi
          verdict=0
          profconv diff baseline/report/profile.json report/profile.json --fail-above 25 \
            --to markdown,json,svg -o report/ || verdict=$?
          if [ -f report/diff.md ]; then cat report/diff.md >> "$GITHUB_STEP_SUMMARY"; fi
          # Remove this line to let a comparison that cannot tell (4) fail the job too.
          if [ "$verdict" = 4 ]; then echo "::warning::the profiles are too noisy to compare"; exit 0; fi
          exit "$verdict"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: profile-report
          path: report/
      - if: github.event_name == 'push'
        run: mkdir baseline && cp -r report baseline/
      - if: github.event_name == 'push'
        uses: actions/cache/save@v5
        with:
          path: baseline/
          key: profile-${{ github.sha }}
