# To use it, put this line in .env: COMPOSE_FILE=docker-compose.yml:deploy/compose.gpu.yml
# It needs the NVIDIA Container Toolkit.

x-gpu: &gpu
  environment:
    VOLLEY_DEVICE: ${VOLLEY_DEVICE:-cuda}
  deploy:
    resources:
      reservations:
        devices:
          - { driver: nvidia, count: 1, capabilities: [gpu] }

services:
  learner:
    <<: *gpu
    mem_limit: ${VOLLEY_LEARNER_MEMORY:-8g}
    memswap_limit: ${VOLLEY_LEARNER_MEMORY:-8g}
  gpu_worker:
    <<: *gpu
    cpu_shares: 4096  # the card must not wait for a core
