"""What tables there are and where they lie: in the workspace, or in the AWS Glue Data Catalog."""
