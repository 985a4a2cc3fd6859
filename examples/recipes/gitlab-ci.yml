# Profiles a sharded test suite, and fails a merge request that makes a function slower.
# Include it in .gitlab-ci.yml. Set PROFILE_IMAGE to an image with Python and curl, and PROFCONV_WHEEL to a URL
# at which you keep profconv's wheel.
profile-shard:
  image: $PROFILE_IMAGE
  parallel: 4
  script:
    - pip install --no-index "${PROFCONV_WHEEL:?}"
    - pip install . pytest pytest-profiling pytest-split
    - pytest --profile --splits "$CI_NODE_TOTAL" --group "$CI_NODE_INDEX"
    - |
      # Convert this shard.
      mkdir -p shards
      profconv prof/ --strict -o "shards/$CI_NODE_INDEX.json"
  artifacts:
    paths: [shards/]

profile-gate:
  image: $PROFILE_IMAGE
  needs: [profile-shard]
  script:
    - pip install --no-index "${PROFCONV_WHEEL:?}"
    - |
      # The baseline is this job's result on the default branch.
      if [ "$CI_COMMIT_BRANCH" != "$CI_DEFAULT_BRANCH" ]; then
        url="$CI_API_V4_URL/projects/$CI_PROJECT_ID/jobs/artifacts/$CI_DEFAULT_BRANCH/raw/report/profile.json?job=profile-gate"
        status=$(curl --silent --location --header "JOB-TOKEN: $CI_JOB_TOKEN" --write-out '%{http_code}' \
          --create-dirs --output baseline/report/profile.json "$url")
        case $status in 200) ;; 404) rm -r baseline ;; *) echo "fetching the baseline gave $status"; exit 1 ;; esac
      fi
    - |
      # Merge, compare and gate.
      mkdir -p report
      profconv shards/ --strict -o report/profile.json
      profconv report/profile.json -o report/profile.html
      if [ "$CI_COMMIT_BRANCH" = "$CI_DEFAULT_BRANCH" ]; then exit 0; fi
      # GitLab also answers 404 for an expired artifact, a renamed job or a token that may not read it.
      if [ ! -f baseline/report/profile.json ]; then
        echo "There is no baseline, so nothing was compared."
        if [ "$ALLOW_NO_BASELINE" = true ]; then exit 0; fi
        echo "Run the pipeline on $CI_DEFAULT_BRANCH, or set the variable ALLOW_NO_BASELINE to true."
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
  artifacts:
    when: always
    expose_as: profile report
    paths: [report/]
