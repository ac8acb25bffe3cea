# blkcast on every Linux node. docs/containers.md says how to get the image to them.
apiVersion: v1
kind: Namespace
metadata:
  name: blkcast
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: blkcast
  namespace: blkcast
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: blkcast
  template:
    metadata:
      labels:
        app.kubernetes.io/name: blkcast
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      # Storage nodes are often tainted.
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      enableServiceLinks: false
      # To know whether a disk that vanishes was open in some process.
      hostPID: true
      containers:
        - name: blkcast
          image: localhost/blkcast:0.3.0
          imagePullPolicy: Never
          # Pods that read the verdicts list this group in supplementalGroups.
          args: [run, --listen, ":9564", --group, "2100000000"]
          env:
            - name: BLKCAST_HOST_ROOT
              value: /host
            # `blkcast smart export` sorts a large history on disk, and the root is read-only.
            - name: SQLITE_TMPDIR
              value: /var/lib/blkcast
          ports:
            - name: metrics
              containerPort: 9564
          readinessProbe:
            exec:
              command: [blkcast, status]
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            # The request is the tracer's weight against other pods. A limit would pause it.
            requests:
              cpu: "1"
              memory: 128Mi
          securityContext:
            # For SMART: without a device plugin, no other container may open the node's drives.
            # --steer-md needs it too. The capabilities below apply only if this is false.
            privileged: true
            capabilities:
              drop: [ALL]
              add:
                - BPF # the probes
                - PERFMON
                - SYS_NICE # the tracer's priority
                - CHOWN # handing over the state, and giving up root
                - SETUID
                - SETGID
                - DAC_OVERRIDE # removing the half-written files that a kill leaves
                - DAC_READ_SEARCH # the space used by volumes under private folders
            readOnlyRootFilesystem: true
          # Or the kubelet would make this file in the node's /dev.
          terminationMessagePath: /tmp/termination-log
          volumeMounts:
            - name: state
              mountPath: /var/lib/blkcast
            - name: run
              mountPath: /run/blkcast
            # For each disk's mount points and space used.
            - name: host
              mountPath: /host
              readOnly: true
              mountPropagation: HostToContainer
            # For SMART, also of drives that come later.
            - name: dev
              mountPath: /dev
      volumes:
        - name: state
          hostPath:
            path: /var/lib/blkcast
            type: DirectoryOrCreate
        - name: run
          hostPath:
            path: /run/blkcast
            type: DirectoryOrCreate
        - name: host
          hostPath:
            path: /
            type: Directory
        - name: dev
          hostPath:
            path: /dev
            type: Directory
