name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  # Dependencies run here, so this job can't write to the repository.
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: The tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - run: npm ci
      - run: npm test
      - name: Pack the package and the Action
        run: |
          mkdir "$RUNNER_TEMP/release"
          npm pack --pack-destination "$RUNNER_TEMP/release"
          bash action/build.sh "$RUNNER_TEMP/action" linux-arm64 darwin-arm64 darwin-x64
          tar -cf "$RUNNER_TEMP/release/action.tar" -C "$RUNNER_TEMP/action" .
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: ${{ runner.temp }}/release

  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: ${{ runner.temp }}/release
      - name: Tag the prebuilt Action
        run: |
          git switch --orphan action
          tar -xf "$RUNNER_TEMP/release/action.tar"
          git add --all --force
          git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --quiet --message "Build the Action from $GITHUB_REF_NAME"
          git push origin "HEAD:refs/tags/action-$GITHUB_REF_NAME"
      - name: Publish the tarball
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" "$RUNNER_TEMP"/release/*.tgz --verify-tag --generate-notes
