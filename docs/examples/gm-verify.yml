# Copy this to .github/workflows/, set the repository variables GM_REPOSITORY and GM_COMMIT to where you get gm
# from, and make the job a required check.
#
# To accept a finding that needs a person, a maintainer adds the label `gm-accept:ID`, with the id that the failed
# run printed. An id covers one finding at one syntax, so a later edit of the same test is asked about again.
name: gm verify

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  # A merge queue's run has no labels, so it judges nothing; it only reports the required check as passed.
  merge_group:

permissions:
  contents: read

jobs:
  verify:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Install gm
        env:
          REPOSITORY: ${{ vars.GM_REPOSITORY }}
          COMMIT: ${{ vars.GM_COMMIT }}
        run: cargo install --locked --git "$REPOSITORY" --rev "$COMMIT" gm

      # Install the project's own dependencies here: gm runs its checks.

      - name: Verify
        env:
          BASE: origin/${{ github.base_ref }}
          LABELS: ${{ toJSON(github.event.pull_request.labels.*.name) }}
        run: |
          accepted=$(jq -r '[.[] | select(test("^gm-accept:[0-9a-f]{12}$")) | ltrimstr("gm-accept:")] | join(",")' <<<"$LABELS")
          gm verify --base "$BASE" --accept "$accepted" --sarif "$RUNNER_TEMP/gm.sarif"

      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: gm-findings
          path: ${{ runner.temp }}/gm.sarif
