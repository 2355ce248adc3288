global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  # Compose's DNS gives the address of every replica of a service.
  - job_name: volley
    dns_sd_configs:
      - names: [learner, gpu_worker, dispatcher, actor]
        type: A
        port: 8000
        refresh_interval: 10s
    relabel_configs:
      - { source_labels: [__meta_dns_name], target_label: service }
