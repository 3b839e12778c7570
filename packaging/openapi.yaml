openapi: 3.0.3
info:
  title: Weft's partition API
  version: "1"
  description: >
    The partition routes of NVIDIA's UFM, as `weft api` serves them. Any path may end in a slash.
    Every change is idempotent, and is answered with 200 once it is on disk and in the ports.
    Partitions and ports are listed only by a master that has all tenants. Any other manager answers 503.
servers:
  - url: /ufmRest
  - url: /ufmRestV3
security:
  - basic: []
paths:
  /app/ufm_version:
    get:
      summary: The release of UFM whose routes these are. It fails while weftd is not running.
      responses:
        "200":
          description: The versions.
          content:
            application/json:
              schema:
                type: object
                required: [ufm_release_version, weft_version]
                properties:
                  ufm_release_version: {type: string}
                  weft_version: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /app/smconf:
    get:
      summary: The subnet prefix, and a stand-in for each key.
      responses:
        "200":
          description: A key is shown as 0 if there is none, as 1 if it is 1, and else as all ones.
          content:
            application/json:
              schema:
                type: object
                required: [subnet_prefix, m_key, sm_key, sa_key, m_key_per_port]
                properties:
                  subnet_prefix: {type: string}
                  m_key: {type: string}
                  sm_key: {type: string}
                  sa_key: {type: string}
                  m_key_per_port: {type: boolean}
        default: {$ref: "#/components/responses/Error"}
  /resources/ports:
    get:
      summary: The ports of all adapters that the manager has seen. A query is ignored.
      responses:
        "200":
          description: The ports.
          content:
            application/json:
              schema:
                type: array
                items: {$ref: "#/components/schemas/Port"}
        default: {$ref: "#/components/responses/Error"}
  /resources/pkeys:
    get:
      summary: All partitions, including the default one and those of partitions.conf.
      parameters:
        - $ref: "#/components/parameters/guids_data"
        - $ref: "#/components/parameters/qos_conf"
      responses:
        "200":
          description: The partitions by their keys, such as 0x5.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: {$ref: "#/components/schemas/Partition"}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Adds members, and makes the partition if need be.
      requestBody: {$ref: "#/components/requestBodies/Members"}
      responses: &change
        "200": {$ref: "#/components/responses/Change"}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Replaces the members, and makes the partition if need be.
      requestBody: {$ref: "#/components/requestBodies/Members"}
      responses: *change
  /resources/pkeys/add:
    post:
      summary: Makes a partition with no members.
      requestBody: {$ref: "#/components/requestBodies/Options"}
      responses: *change
  /resources/pkeys/qos_conf:
    put:
      summary: Sets the partition's SL, and the MTU and rate of its IPoIB broadcast group.
      requestBody: {$ref: "#/components/requestBodies/Options"}
      responses: *change
  /resources/pkeys/{pkey}:
    parameters:
      - $ref: "#/components/parameters/pkey"
    get:
      summary: One partition.
      parameters:
        - $ref: "#/components/parameters/guids_data"
        - $ref: "#/components/parameters/qos_conf"
      responses:
        "200":
          description: The partition, or an empty object if there is none.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Partition"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Deletes the partition with its members.
      responses: *change
  /resources/pkeys/{pkey}/guids/{guids}:
    parameters:
      - $ref: "#/components/parameters/pkey"
      - name: guids
        in: path
        required: true
        schema:
          type: array
          items: {$ref: "#/components/schemas/Guid"}
    delete:
      summary: Removes members. The partition stays.
      responses: *change
  /actions/remove_guids_from_pkey:
    post:
      summary: Removes members, of which there must be at least one. The partition stays.
      requestBody: {$ref: "#/components/requestBodies/Members"}
      responses: *change
components:
  securitySchemes:
    basic: {type: http, scheme: basic}
  parameters:
    pkey:
      name: pkey
      in: path
      required: true
      schema: {$ref: "#/components/schemas/Key"}
    guids_data:
      name: guids_data
      in: query
      schema: {type: boolean}
    qos_conf:
      name: qos_conf
      in: query
      schema: {type: boolean}
  requestBodies:
    Options:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Options"}
    Members:
      required: true
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Options"
              - type: object
                required: [guids]
                properties:
                  guids:
                    type: array
                    items: {$ref: "#/components/schemas/Guid"}
                  index0: {type: boolean, default: false}
                  membership: {$ref: "#/components/schemas/Membership"}
                  memberships:
                    description: One for each GUID.
                    type: array
                    items: {$ref: "#/components/schemas/Membership"}
  responses:
    Change:
      description: The result of `weft --json partition`.
      content:
        application/json:
          schema: {type: object}
    Error:
      description: >
        400 a malformed request; 401 a failed login; 403 the default partition, or a request from a
        web page; 404 and 405 no such route; 409 a conflict with partitions.conf, a limit or a
        full P_Key table; 413 a body above 512 KiB; 429 too many failed logins; 503 no master here, or the change is not
        stored or installed yet, so that the call should be repeated.
      content:
        application/json:
          schema:
            type: object
            required: [error, code]
            properties:
              error: {type: string}
              code: {type: string}
  schemas:
    Key: {type: string, pattern: "^0[xX][0-9a-fA-F]+$", example: "0x5"}
    Guid: {type: string, pattern: "^(0[xX])?[0-9a-fA-F]{16,20}$", example: 0002c90300aa0001}
    Membership: {type: string, enum: [full, limited], default: full}
    Qos:
      type: object
      properties:
        mtu_limit: {type: integer, enum: [2, 4], description: KiB}
        service_level: {type: integer, minimum: 0, maximum: 15}
        rate_limit: {type: number, description: Gb/s}
    Options:
      allOf:
        - $ref: "#/components/schemas/Qos"
        - type: object
          required: [pkey]
          properties:
            pkey: {$ref: "#/components/schemas/Key"}
            partition: {type: string, description: A name.}
            ip_over_ib: {type: boolean, description: True for a new partition unless it is given.}
    Partition:
      type: object
      properties:
        partition: {type: string}
        ip_over_ib: {type: boolean}
        membership: {$ref: "#/components/schemas/Membership"}
        qos_conf: {$ref: "#/components/schemas/Qos"}
        guids:
          type: array
          items:
            type: object
            required: [guid, index0, membership]
            properties:
              guid: {$ref: "#/components/schemas/Guid"}
              index0: {type: boolean}
              membership: {$ref: "#/components/schemas/Membership"}
    Port:
      type: object
      required: [guid, name, systemID, dname, system_name, physical_state, logical_state, lid]
      properties:
        guid: {$ref: "#/components/schemas/Guid"}
        name: {type: string}
        systemID: {$ref: "#/components/schemas/Guid"}
        dname: {type: string}
        system_name: {type: string}
        physical_state: {type: string, enum: [Link Up, Polling]}
        logical_state: {type: string, enum: [Active, Initialize, Down]}
        lid: {type: integer}
        guests:
          description: Weft's own field, for the SR-IOV guests on the port. Absent if there are none.
          type: array
          items:
            type: object
            required: [guid, logical_state, lid]
            properties:
              guid: {$ref: "#/components/schemas/Guid"}
              logical_state: {type: string, enum: [Active, Initialize]}
              lid: {type: integer}
