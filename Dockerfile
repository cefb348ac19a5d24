FROM python:3.14-slim AS build
# For example: --build-arg EXTRAS=postgres,mcp
ARG EXTRAS=postgres
WORKDIR /source
COPY pyproject.toml README.md ./
COPY bot bot
COPY handlers handlers
COPY core core
RUN python -m venv --without-pip /opt/larkwise \
 && pip --python /opt/larkwise/bin/python install --no-cache-dir ".[$EXTRAS]"

FROM python:3.14-slim
RUN useradd --uid 10001 --home-dir /data --create-home larkwise && chmod 700 /data
COPY --from=build /opt/larkwise /opt/larkwise
ENV PATH=/opt/larkwise/bin:$PATH \
    LARKWISE_HOST=0.0.0.0 \
    LARKWISE_DATA_DIR=/data/store \
    LARKWISE_MODELS_DIR=/data/models \
    HF_HOME=/data/hub
USER larkwise
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.getenv('LARKWISE_PORT', 8080)), timeout=5); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["larkwise", "serve"]
