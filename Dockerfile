# Node, git and hermes. Add your project's toolchain in an image of your own, FROM this one.
FROM node:22-bookworm-slim AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN mkdir /package && npm pack --pack-destination /package

FROM node:22-bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git jq \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /package /package
RUN npm install --global --ignore-scripts --no-audit --no-fund /package/*.tgz && rm -rf /package /root/.npm
# A CI system's checkout belongs to another user, and git would refuse it.
RUN git config --system --add safe.directory '*' && install -d -o node -g node /work
USER node
WORKDIR /work
CMD ["hermes", "--help"]
