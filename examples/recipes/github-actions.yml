# Profiles a sharded test suite, and fails a pull request that makes a function or a test slower.
# Copy to .github/workflows/. The settings stand here, since a pull request from a fork may get no variables.
name: profile
on:
  push:
    branches: [main]
  pull_request:

env:
  # A directory of the repository, or a public URL, at which you keep profconv's wheel.
  PROFCONV_WHEELS: ci/wheels
  # Raise this to record every baseline anew, as after a change of Python's version.
  BASELINE_VERSION: 1
  ALLOW_NO_BASELINE: false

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
      - run: pip install --no-index --find-links "$PROFCONV_WHEELS" profconv
      # Installed in place, the project is told from its dependencies.
      - run: pip install --editable . pytest pytest-split
      - run: pytest --profconv=prof --splits 4 --group "$SHARD"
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
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install --no-index --find-links "$PROFCONV_WHEELS" profconv
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: shards/
      - if: github.event_name == 'pull_request'
        run: echo "MERGE_BASE=$(git merge-base HEAD "origin/$GITHUB_BASE_REF")" >> "$GITHUB_ENV"
      - if: github.event_name == 'pull_request'
        id: cache
        uses: actions/cache/restore@v5
        with:
          path: baseline/
          key: profile-${{ env.BASELINE_VERSION }}-${{ env.MERGE_BASE }}
      # GitHub drops a cache that has not been used for a week.
      - if: github.event_name == 'pull_request' && steps.cache.outputs.cache-hit != 'true'
        # The next steps say what becomes of a merge base that cannot be recorded.
        continue-on-error: true
        run: |
          # Record the merge base.
          rm -rf baseline
          git worktree add --detach ../profconv-base "$MERGE_BASE"
          python -m venv ../profconv-base-venv
          ../profconv-base-venv/bin/pip install --no-index --find-links "$PROFCONV_WHEELS" profconv
          (
            cd ../profconv-base
            export PATH="$PWD/../profconv-base-venv/bin:$PATH"
            pip install --editable . pytest
            # A test that fails there (1) is not recorded, and so is not compared.
            pytest --profconv=prof || [ $? = 1 ]
          )
          mkdir -p baseline/report
          profconv ../profconv-base/prof --strict -o baseline/report/profile.json
      - if: github.event_name == 'pull_request' && steps.cache.outputs.cache-hit != 'true' && hashFiles('baseline/**') != ''
        uses: actions/cache/save@v5
        with:
          path: baseline/
          key: profile-${{ env.BASELINE_VERSION }}-${{ env.MERGE_BASE }}
      - run: |
          # Merge, compare and gate.
          mkdir -p report
          profconv shards/ --strict -o report/profile.json
          profconv report/profile.json -o report/profile.html
          # A push makes the baseline.
          if [ "$GITHUB_EVENT_NAME" = push ]; then exit 0; fi
          if [ ! -f baseline/report/profile.json ]; then
            echo "There is no baseline, so nothing was compared." | tee -a "$GITHUB_STEP_SUMMARY"
            if [ "$ALLOW_NO_BASELINE" = true ]; then exit 0; fi
            exit 1
          fi
          verdict=0
          profconv diff baseline/report/profile.json report/profile.json --fail-above 25 \
            --to markdown,json,svg -o report/ || verdict=$?
          if [ -f report/diff.md ]; then cat report/diff.md >> "$GITHUB_STEP_SUMMARY"; fi
          # Remove this line to let a comparison that cannot tell (4) fail the job too.
          if [ "$verdict" = 4 ]; then echo "::warning::the profiles are too noisy to compare"; exit 0; fi
          exit "$verdict"
      # The history is in the cache, whose newest entry each push restores and extends.
      - if: github.event_name == 'push'
        uses: actions/cache@v5
        with:
          path: history/
          key: profile-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: profile-history-
      - if: github.event_name == 'push'
        run: |
          # Add to the history.
          mkdir -p history
          profconv report/profile.json --tag commit="$GITHUB_SHA" -o "history/$GITHUB_RUN_NUMBER.json.gz"
          # Keep the newest 300 runs.
          find history -type f | sort -V | head -n -300 | xargs -r rm
          profconv trend history/ --no-budgets --to html,markdown -o report/
          cat report/trend.md >> "$GITHUB_STEP_SUMMARY"
      # Unpacked in a checkout, this has what the command in the summary reads.
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: profile-report
          path: |
            report/
            baseline/
            history/
      - if: github.event_name == 'push'
        run: mkdir -p baseline/report && cp report/profile.json baseline/report/
      - if: github.event_name == 'push'
        uses: actions/cache/save@v5
        with:
          path: baseline/
          key: profile-${{ env.BASELINE_VERSION }}-${{ github.sha }}
