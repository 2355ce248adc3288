apiVersion: 1
providers:
  - name: volley
    type: file
    options: { path: /etc/grafana/dashboards }
