# Profiles a sharded test suite, and fails a branch that makes a function or a test slower.
# Include it in .gitlab-ci.yml. It fetches no artifact of another pipeline, so it needs no token and no paid tier.
.profile:
  image: python:3.13
  variables:
    # A directory of the repository, or a public URL, at which you keep profconv's wheel.
    PROFCONV_WHEELS: ci/wheels
    # Raise this to record every baseline anew, as after a change of Python's version.
    BASELINE_VERSION: "1"
    ALLOW_NO_BASELINE: "false"
  before_script:
    - pip install --no-index --find-links "$PROFCONV_WHEELS" profconv

profile-shard:
  extends: .profile
  parallel: 4
  script:
    # Installed in place, the project is told from its dependencies.
    - pip install --editable . pytest pytest-split
    - pytest --profconv=prof --splits "$CI_NODE_TOTAL" --group "$CI_NODE_INDEX"
    - |
      # Convert this shard.
      mkdir -p shards
      profconv prof/ --strict -o "shards/$CI_NODE_INDEX.json"
  artifacts:
    paths: [shards/]

profile-gate:
  extends: .profile
  needs: [profile-shard]
  variables:
    GIT_DEPTH: "0"
  cache:
    key: profile-$BASELINE_VERSION-$CI_COMMIT_REF_SLUG
    paths: [baseline/]
    when: always
  script:
    - |
      # Record the merge base.
      git fetch origin "${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}"
      MERGE_BASE=$(git merge-base HEAD FETCH_HEAD)
      # The cache has it, unless the branch is new or was rebased, or the cache has expired.
      if [ "$CI_COMMIT_BRANCH" != "$CI_DEFAULT_BRANCH" ] && [ ! -f "baseline/$MERGE_BASE" ]; then
        rm -rf baseline
        scratch=$(mktemp -d)
        git worktree add --detach "$scratch"/base "$MERGE_BASE"
        python -m venv "$scratch"/base-venv
        "$scratch"/base-venv/bin/pip install --no-index --find-links "$PROFCONV_WHEELS" profconv
        (
          cd "$scratch"/base
          export PATH="$scratch/base-venv/bin:$PATH"
          pip install --editable . pytest
          # A test that fails there (1) is not recorded, and so is not compared.
          pytest --profconv=prof || [ $? = 1 ]
        ) || echo "The merge base could not be recorded."
        mkdir -p baseline/report
        profconv "$scratch"/base/prof --strict -o baseline/report/profile.json && touch "baseline/$MERGE_BASE" || true
      fi
    - |
      # Merge, compare and gate.
      mkdir -p report
      profconv shards/ --strict -o report/profile.json
      profconv report/profile.json -o report/profile.html
      if [ "$CI_COMMIT_BRANCH" = "$CI_DEFAULT_BRANCH" ]; then exit 0; fi
      if [ ! -f baseline/report/profile.json ]; then
        echo "There is no baseline, so nothing was compared."
        if [ "$ALLOW_NO_BASELINE" = true ]; then exit 0; fi
        exit 1
      fi
      verdict=0
      profconv diff baseline/report/profile.json report/profile.json --fail-above 25 \
        --to markdown,json,svg -o report/ || verdict=$?
      if [ -f report/diff.md ]; then cat report/diff.md; fi
      exit "$verdict"
  # A comparison that cannot tell is a warning.
  allow_failure:
    exit_codes: [4]
  # Unpacked in a checkout, these have what the command in diff.md reads.
  artifacts:
    when: always
    expose_as: profile report
    paths: [report/, baseline/]

# The history is in the cache. Use a distributed cache, or one runner, so that each pipeline finds it.
profile-trend:
  extends: .profile
  needs: [profile-gate]
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: profile-history
  cache:
    key: profile-history
    paths: [history/]
  script:
    - |
      # Add to the history.
      mkdir -p history
      profconv report/profile.json --tag commit="$CI_COMMIT_SHA" -o "history/$CI_PIPELINE_IID.json.gz"
      # Keep the newest 300 runs.
      find history -type f | sort -V | head -n -300 | xargs -r rm
      profconv trend history/ --no-budgets --to html,markdown -o report/
  artifacts:
    paths: [report/, history/]
