import { execFileSync } from "node:child_process"
import { expect, onTestFinished, test } from "vitest"
import { gitCredentials } from "../../src/config/git-credentials.ts"
import { makeMasker } from "../../src/config/mask.ts"
import { secretsIn } from "../../src/config/secret-rule.ts"
import { makeHost } from "../../src/host/host.ts"
import { makePlace } from "../support/place.ts"

const RANDOM = "q7Zk2Lm9Xw4Rt8Vb1Nc6"
const BASIC = Buffer.from(`robot:${RANDOM}`).toString("base64")

const lines = (table: string) => table.trim().split("\n")
const assignments = (table: string) => lines(table).map((line) => line.trim().split(/=(.*)/s, 2))

const SECRET_NAMES = `
  PGPASSWORD MYSQL_PWD MYSQL_ROOT_PASSWORD DB_PASS DB_PASSWD SMTP_PW SSHPASS STOREPASS GPG_PASSPHRASE REDISCLI_AUTH
  GH_PAT GH_TOKEN GITHUB_TOKEN AZURE_DEVOPS_EXT_PAT CI_JOB_TOKEN CI_JOB_JWT_V2 SYSTEM_ACCESSTOKEN NODE_AUTH_TOKEN
  ACTIONS_ID_TOKEN_REQUEST_TOKEN NPM_AUTHTOKEN NPM_CONFIG__AUTH TWINE_PASSWORD CARGO_REGISTRY_TOKEN TF_TOKEN_app_terraform_io
  AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK ARM_CLIENT_SECRET AZURE_STORAGE_KEY
  GOOGLE_CREDENTIALS DOCKER_AUTH_CONFIG COMPOSER_AUTH STRIPE_APIKEY API_KEYS DD_APP_KEY SECRET_KEY_BASE RAILS_MASTER_KEY
  NEW_RELIC_LICENSE_KEY VAULT_SECRET_ID SOPS_AGE_KEY TS_AUTHKEY SLACK_SIGNING_SECRET ORG_GRADLE_PROJECT_signingPassword
  TF_VAR_db_password INPUT_GITHUB-TOKEN DETA_PROJECT_KEY NEXUS_CREDS NEXUS_CREDS_PSW NONCE_SALT KEY2 APPKEY clientSecret
  x-api-key Authorization Cookie`

test.each(SECRET_NAMES.trim().split(/\s+/))("%s names a secret", (name) =>
  expect(secretsIn(name, RANDOM)).toEqual([RANDOM]),
)

test.each(
  assignments(`
    DB_PASSWORD=hunter2
    DB_PASSWORD=hunt3r
    DB_PASSWORD=Zq7~/Lm9
    DB_PASSWORD=Zq7/abc
    DB_PASSWORD=/k/7Zq2Lm9
    DB_PASSWORD=/abc7Zq2Lm9
    DB_PASSWORD=Zq7!a.json
    DB_PASSWORD=a.key7Zq2
    DB_PASSWORD=secret7Zq
    DB_PASSWORD=#%&!?*@
    SECRET_USER_SEED=${RANDOM}
    BOT=xoxb-4f9a27c1d03b58e6a7c2
    BOT=sk-ant-4f9a27c1d03b58e6a7c2
    POSTGRES_PASSWORD=mysecretpassword
    KEYSTORE_PASSWORD=20270104
    ADMIN_PASSWORD=Summer2027!
    ENCRYPTION_KEY=correct-horse-battery-staple
    DB_PWD=/q7Zk2Lm9Xw4Rt8Vb1Nc6
    BOT=ghp_4f9a27c1d03b58e6a7c2
    STRIPE_KEY=sk-live-abcdefghijkl
    AWS_SECRET_ACCESS_KEY=/K7mDeNg/bPxRfiCy4aLrXUtnFEMi0wJ2q9Zk1Lm
    MAILGUN_KEY=3f2a9c1e-77b0-4d5e-9a41-0c6d8e2b7f13`),
)("%s=%s is a secret", (name, value) => expect(secretsIn(name, value)).toContain(value))

test.each(
  assignments(`
    DATABASE_URL=postgres://app:${RANDOM}@db.example:5432/app
    REDIS_URL=rediss://:${RANDOM}@cache.example
    HTTPS_PROXY=http://me:${RANDOM}@proxy.example:3128
    PIP_EXTRA_INDEX_URL=https://pypi.example/simple https://__token__:${RANDOM}@pkgs.example/simple
    CI_REPOSITORY_URL=https://gitlab-ci-token:${RANDOM}@git.example/a/b.git
    REMOTE=https://${RANDOM}:x-oauth-basic@git.example/a.git
    SENTRY_DSN=https://${RANDOM}@o1.ingest.example/42
    JDBC_URL=jdbc:mysql://db.example/app?user=app&password=${RANDOM}&ssl=true
    BLOB_URL=https://store.example/c?sv=2022-11-02&sig=${RANDOM}
    FEED=https://api.example/v1?access_token=${RANDOM}
    SLACK_WEBHOOK_URL=https://hooks.slack.com/services/T01/B02/${RANDOM}
    AZURE_STORAGE_CONNECTION_STRING=AccountName=acme;AccountKey=${RANDOM};EndpointSuffix=core.example
    ODBC=Server=db;Uid=app;Pwd=${RANDOM};
    MAVEN_OPTS=-Xmx2g -Djavax.net.ssl.keyStorePassword=${RANDOM}
    OTEL_EXPORTER_OTLP_HEADERS=x-honeycomb-team=${RANDOM},x-honeycomb-dataset=payments-service
    OTEL_EXPORTER_OTLP_TRACES_HEADERS=Authorization=Basic%20${BASIC}
    ANTHROPIC_CUSTOM_HEADERS=X-Gateway: Bearer ${RANDOM}
    GIT_CONFIG_VALUE_0=AUTHORIZATION: basic ${BASIC}
    VCAP_SERVICES={"db":[{"credentials":{"password": "${RANDOM}"}}]}
    DB=Server=db;Pwd=${RANDOM}
    BLOB_URL=https://store.example/a?X-Amz-Signature=${RANDOM}
    OTEL_EXPORTER_OTLP_HEADERS=a=b, x-team = ${RANDOM}
    API_KEYS=${RANDOM},another0key1of2ours3`),
)("%s holds a secret", (name, value) => expect(secretsIn(name, value)).toContain(RANDOM))

const PRIVATE_KEY = `-----BEGIN RSA PRIVATE KEY-----\n${RANDOM}\n-----END RSA PRIVATE KEY-----`

test.each([
  ["DEPLOY", `id: 7\n${PRIVATE_KEY}\n`, [PRIVATE_KEY]],
  ["TOKEN", ` ${RANDOM}\n`, [RANDOM]],
  ["DB", "postgres://app:100%sure@db", ["100%sure"]],
  ["DSN", "https://qZkLmXwRtVbNcqZk7@ingest.example", ["qZkLmXwRtVbNcqZk7"]],
  ["REMOTE", "ssh://deploy-service-2027@git.example", []],
  ["DB", "Server=db;Pwd=hunt3r", ["hunt3r"]],
  ["REMOTE", `https://${RANDOM}:x-oauth-basic@git.example`, [RANDOM]],
  ["OTLP_HEADERS", `team=${RANDOM},set=payments-service,v=2027.1`, [RANDOM]],
  ["API_KEYS", `${RANDOM},staging`, [`${RANDOM},staging`, RANDOM]],
  ["HEADER", `Basic ${btoa("me:hunter2x")}`, [btoa("me:hunter2x"), "hunter2x"]],
  ["HEADER", `Basic ${btoa("robot:guest")}`, [btoa("robot:guest")]],
  ["HEADER", `Basic ${btoa("a:hunter22")}`, [btoa("a:hunter22"), "hunter22"]],
])("the secrets of %s=%j are %j", (name, value, secrets) => expect(secretsIn(name, value)).toEqual(secrets))

test("only the password of a URL is a secret, as written and as decoded", () =>
  expect(secretsIn("DATABASE_URL", "postgres://app:p%40ss-2027@db/app")).toEqual(["p%40ss-2027", "p@ss-2027"]))

test.each(
  assignments(`
    PWD=/home/me/payments-service
    OLDPWD=/x/Y7
    PATH=/usr/local/bin:/usr/bin
    SSH_AUTH_SOCK=/tmp/ssh-XXXXq7Zk2L/agent.4121
    GIT_ASKPASS=vscode-askpass.sh
    XAUTHORITY=/run/user/1000/.mutter-Xwaylandauth.Q7ZK2L
    GIT_AUTHOR_EMAIL=someone1984@example.com
    GOOGLE_APPLICATION_CREDENTIALS=/home/runner/work/gha-creds-4f9a27c1.json
    GOOGLE_APPLICATION_CREDENTIALS=config/service-account.json
    AWS_WEB_IDENTITY_TOKEN_FILE=/var/run/secrets/eks.amazonaws.com/serviceaccount/token
    POSTGRES_PASSWORD_FILE=db_password_2027
    SSH_KEY=~/.ssh/id_ed25519
    PRIVATE_KEY=./keys/deploy_2027
    PRIVATE_KEY=/run/secrets/deploy_2027
    CREDENTIALS=deploy-2027.yml
    MAX_TOKEN=128000
    API_KEY=$OPENAI_API_KEY
    API_KEY=xxxxxxxxxxxxxxxx
    API_KEY=PLACEHOLDER
    TOKEN=http://localhost:8080/token
    SECRET_MODE=strict-v2
    TLS_KEY=/etc/ssl/private/site.key
    PASSWORD_STORE_DIR=/home/me/.password-store
    SONAR_PROJECT_KEY=payments-service
    SONAR_PROJECT_KEY=com.acme:billing-api-v2
    JIRA_PROJECT_KEY=PLATFORM
    BITBUCKET_PROJECT_KEY=CustomerPortal
    APP_KEY=customer-portal
    CACHE_KEY=node-cache-Linux-4f9a27c1d03b58e6
    S3_KEY=builds/2027/app-4f9a27c1.zip
    SORT_KEY=created_at_desc
    GIT_CONFIG_KEY_0=http.https://git.example/.extraheader
    GIT_CONFIG_KEY_1=safe.directory
    GIT_CONFIG_VALUE_1=/workspace/app
    STRIPE_PUBLISHABLE_KEY=pk_live_${RANDOM}
    SSH_PUBLIC_KEY=ssh-ed25519 AAAAC3NzaC1lZDI1NTE5
    SECRET_NAME=prod/payments/db-2027
    KEY_VAULT_NAME=kv-payments-prod-01
    TOKEN_URL=https://login.example/oauth2/token
    ACTIONS_ID_TOKEN_REQUEST_URL=https://pipelines.example/idtoken?api-version=2.0
    JWT_ALGORITHM=RS256
    AUTH_PROVIDER=azure-active-directory
    PYTHON_KEYRING_BACKEND=keyring.backends.null.Keyring
    TOKENIZERS_PARALLELISM=false
    MAX_TOKENS=128000
    TIKTOKEN_CACHE_DIR=tiktoken_cache_01
    KEYBOARD_LAYOUT=us-international-2
    MONKEY=patching-enabled-01
    PROXY_BYPASS=localhost,127.0.0.1
    PGPASSWORD=postgres
    POSTGRES_PASSWORD=my_app
    DATABASE_URL=mysql://payments_service:payments_service@db/payments_service
    MYSQL_ALLOW_EMPTY_PASSWORD=yes
    DATABASE_URL=postgres://postgres:postgres@localhost:5432/test
    REMOTE=ssh://git@git.example/acme/payments-service.git
    OPENAI_API_KEY=ollama
    OPENAI_API_KEY=lm-studio
    OPENAI_API_KEY=sk-no-key-required
    OPENAI_API_KEY=not-needed
    OPENAI_API_KEY=EMPTY
    GROQ_API_KEY=your_api_key_here
    api_key=\${OPENAI_API_KEY}
    Authorization=Bearer \${GH_TOKEN}
    key_env=OPENROUTER_API_KEY
    CI_COMMIT_SHA=4f9a27c1d03b58e6a7c24f9a27c1d03b58e6a7c2
    CI_COMMIT_MESSAGE=Fix token: refresh the bearer header with basic authentication
    LS_COLORS=di=01;34:*.key=00;90:*.tar=01;31`),
)("%s=%s is no secret", (name, value) => expect(secretsIn(name, value)).toEqual([]))

test("a secret is masked however the shell quotes it", () => {
  const value = `it's $5 "a\\b" & more!`
  const script = 'set | grep ^S=; export -p | grep " S="; printf "%q\\n" "$S"; exec 2>&1; set -x; : "$S"'
  const shown = execFileSync("bash", ["--norc", "-c", script], {
    env: { PATH: process.env.PATH, S: value },
    encoding: "utf8",
  })
  expect(
    makeMasker([{ name: "S", value }])
      .text(shown)
      .match(/\[masked:S\]/g),
  ).toHaveLength(4)
})

test("an image that happens to spell a secret stays whole", () => {
  const event = { images: [{ base64: "iVBORw0KGgoAAhunter2AA==" }], output: "hunter2" }
  expect(makeMasker([{ name: "S", value: "hunter2" }]).deep(event)).toEqual({ ...event, output: "[masked:S]" })
})

test("a checkout's credentials are found in remotes and included files, from a linked worktree too", () => {
  const place = makePlace()
  onTestFinished(place.remove)
  place.commitAll()
  place.write({ "../kept.config": `[http "https://git.example/"]\n\textraheader = AUTHORIZATION: basic ${BASIC}\n` })
  place.git("config", `includeIf.gitdir:${place.cwd}/.git.path`, `${place.root}/kept.config`)
  place.git("remote", "add", "origin", "https://me:pass-2027@git.example/a.git")
  place.git("config", "user.signingkey", "4F9A27C1D03B58E6")
  place.git("worktree", "add", "../linked")
  const found = gitCredentials(makeHost(place.env, place.cwd), [`${place.root}/linked`])
  expect(found.map(({ value }) => value)).toEqual([BASIC, RANDOM, "pass-2027"])
})
