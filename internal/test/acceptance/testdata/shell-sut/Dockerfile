FROM scratch
COPY busybox nav.sh /
ENTRYPOINT ["/busybox", "sh", "/nav.sh"]
