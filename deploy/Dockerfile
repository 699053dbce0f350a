# From the project's root: docker build -f deploy/Dockerfile .
FROM python:3.12-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/studyplatform \
    && /opt/studyplatform/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data studyplatform \
    && install -d -m 0700 -o studyplatform -g studyplatform /data
COPY --from=build /opt/studyplatform /opt/studyplatform
ENV PATH=/opt/studyplatform/bin:$PATH STUDYPLATFORM_HOME=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["studyplatform"]
CMD ["serve", "--host", "0.0.0.0"]
