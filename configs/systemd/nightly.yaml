# Copy to /etc/kfarm, for kfarm-nightly.service. configs/nightly.yaml explains the other keys.
# Paths are relative to this file, so these are absolute.
suites: [/opt/kfarm/suites/demo/demo.yaml]  # put your own here
