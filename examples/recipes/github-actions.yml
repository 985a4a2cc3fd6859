# Profiles a sharded test suite, and fails a pull request that makes a function slower.
# Copy to .github/workflows/, and set the variable PROFCONV_GIT to the URL of profconv's repository.
name: profile
on:
  push:
    branches: [main]
  pull_request:

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --git "${{ vars.PROFCONV_GIT }}" profconv
      - run: pip install . pytest pytest-profiling pytest-split
      - run: pytest --profile --splits 4 --group "$SHARD"
      - run: |
          # Convert this shard.
          mkdir -p shards
          profconv prof/ --strict -o "shards/$SHARD.json"
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shards/

  gate:
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - run: cargo install --locked --git "${{ vars.PROFCONV_GIT }}" profconv
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
          path: shards/
      - if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v4
        with:
          path: baseline/
          key: profile-${{ github.event.pull_request.base.sha }}
          restore-keys: profile-
      - run: |
          # Merge, compare and gate.
          mkdir -p report
          profconv shards/ --strict -o report/profile.json
          profconv report/profile.json -o report/profile.html
          if [ ! -f baseline/report/profile.json ]; then
            echo "There is no baseline, so nothing was compared." >> "$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          verdict=0
          profconv diff baseline/report/profile.json report/profile.json --fail-above 25 \
            --to markdown,json,svg -o report/ || verdict=$?
          if [ -f report/diff.md ]; then cat report/diff.md >> "$GITHUB_STEP_SUMMARY"; fi
          # Remove this line to let a comparison that cannot tell (4) fail the job too.
          if [ "$verdict" = 4 ]; then echo "::warning::the profiles are too noisy to compare"; exit 0; fi
          exit "$verdict"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: profile-report
          path: report/
      - if: github.event_name == 'push'
        run: mkdir baseline && cp -r report baseline/
      - if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: baseline/
          key: profile-${{ github.sha }}
