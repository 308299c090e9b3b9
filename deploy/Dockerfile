# From the repository's root: docker build -f deploy/Dockerfile -t tocsin .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/tocsin \
 && /opt/tocsin/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[sso,apprise,mcp]'

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /data tocsin && install -d -o tocsin -m 700 /data
COPY --from=build /opt/tocsin /opt/tocsin
ENV PATH=/opt/tocsin/bin:$PATH TOCSIN_HOME=/data TOCSIN_LOG_FORMAT=json
USER tocsin
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["tocsin", "serve", "--host", "0.0.0.0"]
