# Not built or run here: see "Containers" in docs/guides/team.md for what has been checked.
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY src src
RUN python -m venv /opt/reverie && /opt/reverie/bin/pip install --no-cache-dir ".[postgres]"

FROM python:3.13-slim
COPY --from=build /opt/reverie /opt/reverie
RUN useradd --uid 10001 --create-home reverie && install -d -o reverie -m 700 /data
USER 10001
# The cache holds the masking key, which containers share through the volume.
ENV PATH=/opt/reverie/bin:$PATH REVERIE_HOME=/data/home HF_HOME=/data/models XDG_CACHE_HOME=/data/cache
VOLUME /data
EXPOSE 7411
ENTRYPOINT ["reverie"]
CMD ["serve", "--host", "0.0.0.0"]
