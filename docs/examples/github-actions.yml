# Copy to .github/workflows/retro.yml, and set the repository variable RETRO_GIT_URL to the
# git URL of retro's source, with @ and a tag or commit at its end.
name: retro

# `retro verify` runs commands from the checkout. Keep this off `pull_request_target` and
# self-hosted runners, and give it no secret.
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  ledger:
    # GitHub gives a fork's pull request no variables. To check those too, write the URL below
    # in place of the variable, and delete this condition.
    if: vars.RETRO_GIT_URL != '' || !github.event.pull_request.head.repo.fork
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          # A shallow clone cannot tell which checkouts had a fix.
          fetch-depth: 0
          persist-credentials: false

      - name: Install retro
        id: install
        env:
          RETRO_GIT_URL: ${{ vars.RETRO_GIT_URL }}
        run: pipx install "git+${RETRO_GIT_URL:?set this repository variable}"

      - name: Check the ledger's files
        run: retro check

      # To fail the job when a fixed problem comes back, add --fail-on regressed.
      - name: Write the job summary
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: retro harvest --format markdown >> "$GITHUB_STEP_SUMMARY"

      # Install here whatever the commands of your fixes need.

      - name: Check that landed fixes still work
        run: retro verify --landed --yes
