# Deployments for a team with its own Prefect server and a process work pool named "fullsample".
# Copy the entry once for each wave, then: prefect deploy --all
# The workers need fullsample installed, and must see the wave's files and the store at these paths.
name: fullsample
pull: []

deployments:
  - name: health-2003
    entrypoint: fullsample.flows.wave.refresh
    parameters:
      wave: /srv/surveys/health-2003/wave.toml
      store: /srv/surveys/results
    concurrency_limit: 1
    schedules:
      - cron: "0 6 1 * *"
        timezone: Europe/London
    work_pool:
      name: fullsample
      job_variables:
        env:
          DO_NOT_TRACK: "1"
          OPENBLAS_NUM_THREADS: "1"
