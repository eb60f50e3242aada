hosts: [{address: 10.0.0.10, port: 3000, dataDevice: /dev/one}]
---
hosts: [{address: 10.0.0.11, port: 4000, dataDevice: /dev/two}]
---
hosts: [{address: 10.0.0.12}]
