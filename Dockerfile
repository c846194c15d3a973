FROM python:3.12-slim AS build
# "--extra gpu" adds CuPy and the CUDA libraries that it needs.
ARG EXTRAS=""
RUN pip install --no-cache-dir uv==0.14.0
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/cellboard uv sync --no-cache --no-dev --no-editable --extra mlp $EXTRAS

FROM python:3.12-slim
COPY --from=build /opt/cellboard /opt/cellboard
RUN useradd --create-home --uid 1000 cellboard && install -d -o cellboard -m 700 /data /backups
USER cellboard
WORKDIR /home/cellboard
ENV PATH=/opt/cellboard/bin:$PATH CELLBOARD_DATA=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["cellboard"]
CMD ["serve", "--host", "0.0.0.0"]
